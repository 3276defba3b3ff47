# shellcheck shell=bash
# Debian's MariaDB server, unpacked and not installed, so that no service starts.
apt-get download -qq mariadb-server-core mariadb-server mariadb-client-core liburing2 libnuma1 libaio1
for package in *.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
mkdir -p lib
find usr/lib -name 'lib*.so.*' -exec cp {} lib \;
