#!/bin/sh
# words.sh LINES: writes words.txt, the same pseudo-random text each time, about 75 bytes a line.
awk -v lines="$1" 'BEGIN {
    srand(1)
    for (i = 0; i < 5000; i++)
        words[i] = sprintf("%x", int(rand() * 2 ^ 24))
    while (lines--)
        for (i = 1; i <= 11; i++)
            printf "%s%s", words[int(rand() * rand() * 5000)], i < 11 ? " " : "\n"
}' >words.txt
