#!/bin/sh
# jobs.sh CASE: pipelines and loops. Each comment names what is planted.
case $1 in
sleepy-producer) # sleep
    for batch in 1 2 3 4 5; do
        sleep 0.2
        echo "$batch"
    done | sort | uniq -c
    ;;
sleepy-consumer) # sleep, while the producer is held up by a full pipe
    head -c 500000 /dev/zero | while [ "$(head -c 100000 | wc -c)" -gt 0 ]; do
        sleep 0.2
    done
    ;;
busy-producer) # cpu, in awk
    awk 'BEGIN { for (i = 0; i < 8e6; i++) { sum += i % 7; if (i % 1e4 == 0) print sum } }' | cut -c 1-3 | wc -l
    ;;
busy-middle) # cpu, in xz
    tr a-f A-F <words.txt | xz -T1 | wc -c
    ;;
busy-consumer) # cpu, in gzip
    cat words.txt words.txt words.txt words.txt | tr a-f A-F | gzip -9 >/dev/null
    ;;
background) # sleep: of two jobs, the one that computes ends early
    gzip -1 <words.txt >/dev/null &
    sleep 1 &
    wait
    ;;
spawns) # spawn-storm
    for number in $(seq 1000); do
        basename "/data/$number.csv"
    done
    ;;
reads) # small-io: the shell reads one byte at a time
    while read -r _; do :; done <words.txt
    ;;
*)
    exit 2
    ;;
esac
