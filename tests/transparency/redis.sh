#!/bin/bash
# A Redis server on a socket in this folder. It serves a load, forks to save, and loads what it has saved.
ask() { redis-cli -s socket "$@"; }
until_true() {
  for _ in {1..600}; do "$@" && return; sleep 0.05; done
  echo "never: $*"
}
has_saved() { ask info persistence | grep -q rdb_bgsave_in_progress:0; }

{
  until_true test -S socket
  redis-benchmark -s socket -t incr,lpush -n 5000 -c 4 -P 10 --threads 2 -q >/dev/null
  ask eval 'for n = 1, 50000 do redis.call("sadd", "squares", n * n % 9973) end' 0
  ask bgsave
  until_true has_saved
  ask debug reload nosave
  ask scard squares
  ask debug digest-value squares
  ask shutdown nosave
} &
exec redis-server --port 0 --unixsocket socket --logfile log --io-threads 2 --enable-debug-command local
