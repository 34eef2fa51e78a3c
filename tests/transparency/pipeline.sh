#!/bin/bash
# Pipes, a writer that dies of SIGPIPE, subshells, traps, jobs and numbered descriptors.
seq 200000 | awk '{ print $1 * 7919 % 10007 }' | sort -n --parallel=2 | uniq -c | gzip | gunzip | sha256sum
yes | head -n 2
echo "${PIPESTATUS[@]}"
trap 'echo trapped' USR1
kill -USR1 $$
(exit 5) &
wait $!
echo "the job gave $?"
for number in 3 4 5 6 7 8 9; do eval "exec $number>file$number; echo $number >&$number"; done
cat file?
while read -r line; do echo "read $line"; done < <(printf '%s\n' a b | xargs -n 1 echo)
exit 3
