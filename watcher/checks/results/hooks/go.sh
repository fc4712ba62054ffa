#!/bin/sh
# Starts the real go. `go test` then names each test, and uses no cached result.
own="${0%/*}:"
PATH="${PATH%%"$own"*}${PATH#*"$own"}"
if [ "$1" = test ] || { [ "$1" = -C ] && [ "$3" = test ]; }; then
    GOFLAGS="$(go env GOFLAGS) -v -count=1"
    export GOFLAGS
fi
exec go "$@"
