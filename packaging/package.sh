#!/bin/bash
# package.sh deb|rpm BUILD RELEASE MAINTAINER: builds the packages in BUILD/packages, from a copy of the source.
set -euo pipefail
format=$1 build=$(realpath -m "$2") release=$3 maintainer=$4
version=$(sed -n 's/^#define REEVE_VERSION "\(.*\)"/\1/p' common/base.h)
work=$build/$format source=$build/$format/reeve-$version

# The distribution's flags apply, and not those of the make that called this.
unset MAKEFLAGS MAKELEVEL BUILD PREFIX DESTDIR CFLAGS CPPFLAGS LDFLAGS SANITIZE WERROR

build_deb() {
    cp -R packaging/debian "$source/"
    cd "$source"
    printf '%s\n' "reeve ($version-$release) unstable; urgency=medium" '' "  * Reeve $version." '' \
        " -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")" >debian/changelog
    control=$(<debian/control)
    echo "${control/@MAINTAINER@/"$maintainer"}" >debian/control
    dpkg-buildpackage --build=binary --no-sign --no-pre-clean --ignore-builtin-builddeps
}

# install-deps.sh has checked what BuildRequires names, which only a host of the Red Hat family could tell rpm.
build_rpm() {
    cd "$source"
    rpmbuild -bb --build-in-place --nodeps -D "_topdir $work" -D "reeve_version $version" -D "reeve_release $release" \
        -D "packager $maintainer" packaging/rpm/reeve.spec
}

rm -rf "$work" "$build"/packages/*."$format"
mkdir -p "$source" "$build/packages"
cp -R Makefile README.md docs common pki proto states agent master packaging "$source/"
mkdir "$source/tests"
"build_$format"
find "$work" -name "*.$format" -exec mv -t "$build/packages" {} +
ls "$build"/packages/*."$format"
