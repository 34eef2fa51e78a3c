#!/bin/sh
# Git makes a history, packs it on several threads, clones it through pipes and searches it.
set -e
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@localhost GIT_AUTHOR_DATE=2000-01-01T00:00Z
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@localhost GIT_COMMITTER_DATE=2000-01-01T00:00Z
git init --quiet --initial-branch=main first
for length in 1000 20000 30000; do
  seq "$length" >"first/$length"
  git -C first add .
  git -C first commit --quiet --message="$length"
done
git -C first repack -q -a -d --threads=2
git clone --quiet --no-local first second
git -C second log --format='%H %s'
git -C second grep --threads=2 --count 999
git -C second fsck
