#!/bin/sh
# Makes a random password for each user of mosquitto/acl that has none, and a token for the live page.
set -eu
cd "$(dirname "$0")"

# The outer folder keeps other people out. What is in it must be readable by the containers' users.
install -d -m 0700 secrets
umask 022
mkdir -p secrets/mqtt
for name in page-token $(awk '$1 == "user" { print "mqtt/" $2 }' mosquitto/acl); do
    if [ ! -s "secrets/$name" ]; then
        od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "secrets/$name"
        echo "made secrets/$name"
    fi
done
