/* The floating-point type `real` of one kernel instantiation, selected by REAL_BITS. */
#if REAL_BITS == 32
typedef float real;
#define BY_PRECISION(if_float, if_double) if_float
#else
typedef double real;
#define BY_PRECISION(if_float, if_double) if_double
#endif

#define MANTISSA_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define TWO_POW_MANTISSA_BITS BY_PRECISION(0x1p23f, 0x1p52)
#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN) /* the smallest positive normal number */
