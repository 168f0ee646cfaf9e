#!/bin/sh
printf 'Told in %s arguments: %s\n' "$#" "$(printf '%s\n' "$@" | sed -n 's/.*"word":"\([a-z]*\).*/\1/p')"
