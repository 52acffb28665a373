profile::slurm::accounting::password: RANDOM_SECRET
profile::openldap::server::admin_password: RANDOM_SECRET
profile::openldap::server::ca_key: AUTHORITY_KEY
