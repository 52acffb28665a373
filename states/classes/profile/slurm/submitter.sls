{# Lets this host's users submit jobs. #}

include:
  - profile::slurm::base
