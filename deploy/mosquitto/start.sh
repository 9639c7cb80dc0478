#!/bin/sh
# Gives Mosquitto its passwords, hashed, and its access rules, in files that only it can read.
set -eu
umask 077
cd /mosquitto/data
for login in /mosquitto/logins/*; do
    password=$(cat "$login")
    printf '%s:%s\n' "${login##*/}" "$password"
done > passwords
mosquitto_passwd -U passwords
cat /mosquitto/config/acl > acl
exec mosquitto -c /mosquitto/config/mosquitto.conf
