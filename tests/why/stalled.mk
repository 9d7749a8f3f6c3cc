# Plants sleep: the last rule waits for three quick ones and for one that sleeps.
package: one two three licence
	cat $^ >$@

one two three:
	echo $@ >$@

licence:
	sleep 1
	echo $@ >$@
