# Two jobs at a time, which share make's descriptors, and a compiler that starts programs of its own.
PARTS := 1 2 3 4

run: sum
	@./sum
	@sha256sum $(PARTS:%=part%.o)

sum: main.c $(PARTS:%=part%.o)
	@cc -O2 -o $@ $^

main.c:
	@printf '#include <stdio.h>\nint part1(void), part4(void);\nint main(void) { printf("%%d\\n", part1() + part4()); }' >$@

part%.o:
	@echo 'int part$*(void) { return $* * $*; }' | cc -O2 -x c -c -o $@ -
