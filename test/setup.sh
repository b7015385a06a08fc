#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing: setup.sh server|test|lint|deb|all
#
# It removes nothing, creates no cluster, and starts, restarts or enables no service.
set -euo pipefail

server_packages=(make g++ libssl-dev libpq-dev python3 python3-psycopg)
test_packages=(
    git libgtest-dev librapidcheck-dev clang libclang-rt-dev python3-pytest python3-pytest-xdist
    strace unzip redis-server libhiredis-dev libzookeeper-mt-dev libzookeeper-java
    pgbouncer libpostgresql-jdbc-java python3-sqlalchemy python3-psycopg2 python3-numpy
    patroni python3-etcd etcd-server etcd-client libcurl4-openssl-dev
    pgbackrest ruby-activerecord ruby-railties ruby-pg
)
command -v javac >/dev/null || test_packages+=(default-jdk-headless)
command -v node >/dev/null || test_packages+=(nodejs)
command -v npm >/dev/null || test_packages+=(npm)
lint_packages=(
    git clang-format clang-tidy flake8 mypy shellcheck
    libgtest-dev librapidcheck-dev libhiredis-dev libzookeeper-mt-dev libcurl4-openssl-dev
)
deb_packages=(
    build-essential debhelper postgresql-common
    libhiredis-dev libzookeeper-mt-dev libcurl4-openssl-dev
)
test_packages+=("${deb_packages[@]}")
declare -A services=(
    [redis-server]=redis-server [pgbouncer]=pgbouncer [etcd-server]=etcd [patroni]=patroni
)

policy=/usr/sbin/policy-rc.d
no_cluster=/etc/postgresql-common/createcluster.d/pg_idgen-setup.conf
temporary_files=()

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

needs_postgresql() {
    [[ -z ${PG:-} && -z ${PG_CONFIG:-} ]] || return 1
    ! [[ -x $(pg_config --bindir 2>/dev/null)/postgres &&
        -f $(pg_config --includedir-server 2>/dev/null)/postgres.h ]]
}

# The newest version of which a part is installed, which is what pg_config selects; or else the
# distribution's own.
postgresql_major() {
    local major
    major=$(find /usr/lib/postgresql -mindepth 1 -maxdepth 1 -printf '%f\n' 2>/dev/null |
        sort -n | tail -n 1) || true
    [[ -n $major ]] ||
        major=$(apt-cache depends postgresql | sed -n 's/.*: postgresql-\([0-9][0-9]*\)$/\1/p')
    echo "$major"
}

# pglogical is packaged for some versions of PostgreSQL. Its tests are skipped on the others.
missing_pglogical() {
    local server
    server=postgresql-$(postgresql_major)
    [[ $purpose == test || $purpose == all ]] && ! is_installed "$server-pglogical" || return 0
    is_installed "$server" || needs_postgresql || return 0
    apt-cache search --names-only "^$server-pglogical$" | cut -d ' ' -f 1
}

# Puts a file in place until this script ends, unless the administrator has one there.
write_temporarily() {
    local file=$1 mode=$2 text=$3
    [[ ! -e $file ]] || return 0
    temporary_files+=("$file")
    printf '%s\n' "$text" | "${as_root[@]}" install -D -m "$mode" /dev/stdin "$file"
}

apt_get() {
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" </dev/null >&2
}

purpose=${1:-}
wanted=("${server_packages[@]}")
case $purpose in
server) ;;
test) wanted+=("${test_packages[@]}") ;;
lint) wanted+=("${lint_packages[@]}") ;;
deb) wanted+=("${deb_packages[@]}") ;;
all) wanted+=("${test_packages[@]}" "${lint_packages[@]}") ;;
*) echo "usage: $0 server|test|lint|deb|all" >&2 && exit 2 ;;
esac

if ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu: assuming PostgreSQL and the equivalents of ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in $(printf '%s\n' "${wanted[@]}" | sort -u); do
    is_installed "$package" || missing+=("$package")
done
[[ ${#missing[@]} -gt 0 || -n $(missing_pglogical) ]] || needs_postgresql || exit 0

as_root=()
if [[ $EUID -ne 0 ]]; then
    as_root=(sudo)
    needs_postgresql && postgresql=(postgresql postgresql-server-dev-all) || postgresql=()
    echo "Missing packages: ${missing[*]} ${postgresql[*]}" >&2
    if ! command -v sudo >/dev/null || ! sudo true; then
        echo "Without sudo they cannot be installed. Run this as root: $0 $1" >&2
        exit 1
    fi
fi

apt_get update || echo "Going on with the package lists at hand." >&2
if needs_postgresql; then
    major=$(postgresql_major)
    if [[ ${major:-0} -lt 14 ]]; then
        echo "pg_idgen needs PostgreSQL 14 or later. Set PG_CONFIG, or try PG=18." >&2
        exit 1
    fi
    for package in "postgresql-$major" "postgresql-server-dev-$major"; do
        is_installed "$package" || missing+=("$package")
    done
fi
mapfile -t -O "${#missing[@]}" missing < <(missing_pglogical)
if [[ ${#missing[@]} -eq 0 ]]; then
    echo "The pg_config on PATH leads to no server with headers. Set PG_CONFIG." >&2
    exit 1
fi

echo "Installing: ${missing[*]}" >&2
trap '"${as_root[@]}" rm -f "${temporary_files[@]}"' EXIT
write_temporarily "$policy" 755 $'#!/bin/sh\nexit 101'
write_temporarily "$no_cluster" 644 'create_main_cluster = false'
apt_get install -y --no-install-recommends --no-upgrade --no-remove "${missing[@]}"

# Tests start servers of their own; the packages' would otherwise start at the next boot.
for package in "${!services[@]}"; do
    if [[ " ${missing[*]} " == *" $package "* && -d /run/systemd/system ]]; then
        "${as_root[@]}" systemctl --quiet disable --now "${services[$package]}"
    fi
done
