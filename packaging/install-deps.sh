#!/bin/sh
# Installs the missing Debian packages of the named groups: build, test, bench, fuzz, lint, deb, rpm, audit, and tools,
# without which the tests of the states that call them are skipped.
# Without root, or on another distribution, it says what to install instead.
set -eu

# A row: group, a command, header, archive or Python module that shows the package is there, its Debian name, its Fedora and EL name.
packages() {
    cat <<'TABLE'
build cc           gcc            gcc
build stdio.h      libc6-dev      glibc-devel
build crypt.h      libcrypt-dev   libxcrypt-devel
build zmq.h        libzmq3-dev    zeromq-devel
build sodium.h     libsodium-dev  libsodium-devel
build msgpack.h    libmsgpack-dev msgpack-devel
build yaml.h       libyaml-dev    libyaml-devel
build jansson.h    libjansson-dev jansson-devel
build pcre2.h      libpcre2-dev   pcre2-devel
build sqlite3.h    libsqlite3-dev sqlite-devel
build openssl/cms.h libssl-dev    openssl-devel
build microhttpd.h libmicrohttpd-dev libmicrohttpd-devel
test  /usr/bin/python3 python3        python3
test  openssl      openssl        openssl
test  zmq.py       python3-zmq    python3-zmq
test  msgpack.py   python3-msgpack python3-msgpack
fuzz  clang        clang          clang
fuzz  llvm-symbolizer llvm        llvm
fuzz  libclang_rt.fuzzer*.a libclang-rt-dev compiler-rt
tools curl         curl           curl
tools git          git            git
tools ssh-keygen   openssh-client openssh-clients
tools bzip2        bzip2          bzip2
tools xz           xz-utils       xz
tools zip          zip            zip
tools unzip        unzip          unzip
tools zsh          zsh            zsh
tools script       bsdutils       util-linux
tools groff        groff-base     groff-base
tools ip           iproute2       iproute
tools chromium     chromium       chromium
tools chromedriver chromium-driver chromedriver
tools selenium.py  python3-selenium python3-selenium
bench python3      python3        python3
bench time         time           time
bench ip           iproute2       iproute
lint  clang-format clang-format   clang-tools-extra
lint  clang-tidy   clang-tidy     clang-tools-extra
lint  shellcheck   shellcheck     ShellCheck
deb   dh           debhelper      debhelper
rpm   rpmbuild     rpm            rpm-build
audit lintian      lintian        lintian
TABLE
}

present() {
    case $1 in
    *.h) echo "#if !__has_include(<$1>)
#error
#endif" | ${CC:-cc} -E - >/dev/null 2>&1 ;;
    *.py) /usr/bin/python3 -c "import ${1%.py}" 2>/dev/null ;;
    *.a) [ -n "$(find /usr/lib/clang/ -follow -name "$1" 2>/dev/null)" ] ;;
    *) PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null ;;
    esac
}

# Prints the names of the missing packages for a family: debian or fedora.
missing() {
    packages | while read -r group probe debian fedora; do
        case " $groups " in *" $group "*) ;; *) continue ;; esac
        present "$probe" && continue
        if [ "$1" = debian ]; then echo "$debian"; else echo "$fedora"; fi
    done | uniq | paste -sd ' '
}

groups=$*
wanted=$(missing debian)
[ -n "$wanted" ] || exit 0

if grep -qsx 'ID=debian' /etc/os-release && [ "$(id -u)" = 0 ]; then
    echo "Installing: $wanted"
    export DEBIAN_FRONTEND=noninteractive
    apt-get -qq update
    # shellcheck disable=SC2086 # a list of words
    apt-get -qq install -y --no-install-recommends $wanted >/dev/null
    exit 0
fi

cat >&2 <<TEXT
Some packages are missing. Install them as root, then run this command again.
  Debian, Ubuntu:   apt-get install $wanted
  Fedora, EL+EPEL:  dnf install $(missing fedora)
TEXT
exit 1
