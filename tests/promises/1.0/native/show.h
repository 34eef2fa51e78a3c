/* Prints an expression with its value. */
#ifndef SHOW_H_
#define SHOW_H_

#include <stdio.h>

#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))

#endif
