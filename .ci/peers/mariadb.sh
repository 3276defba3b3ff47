# shellcheck shell=bash
# Debian's MariaDB server, unpacked and not installed, so that no service starts.
# Package lists of its own need no root, and cannot be stale.
mkdir -p apt/lists/partial lib
options=(-qq -o "Dir::State::Lists=$PEER_DIR/apt/lists" -o "Dir::Cache=$PEER_DIR/apt" -o "APT::Sandbox::User=$(id -un)")
apt-get "${options[@]}" update
apt-get "${options[@]}" download mariadb-server-core mariadb-server mariadb-client-core libaio1 liburing2 libnuma1
for package in *.deb; do
  dpkg-deb --extract "$package" .
done
rm -r apt ./*.deb
find usr/lib -name 'lib*.so.*' -exec cp {} lib \;
