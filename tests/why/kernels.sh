#!/bin/sh
# Writes the C source for the control case, an ordinary optimising compile.
# Nothing is planted: the compiler starts processes, misses on include paths,
# allocates and takes page faults, yet its time goes on plain computation in cc1.
printf '#include <%s.h>\n' math stdio stdlib string
for n in $(seq 1 "${1:-140}"); do
    cat <<END
double kernel$n(double *a, const double *b, int count)
{
    double sum = 0;

    for (int i = 1; i < count; i++) {
        for (int j = 0; j < i; j++)
            a[j] += b[i - j] * $n + (j % ($n + 2) ? sum : sqrt(a[i]));
        if (a[i] > $n)
            sum += printf("%d\n", i);
    }
    return sum;
}
END
done
