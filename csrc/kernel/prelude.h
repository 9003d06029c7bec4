/* The headers that a target must include before it enables its instruction set. */
#include "../float_mode.h"
#include "../platform.h"
#include "../random.h"
#include "../speedmlp.h"
#include "../thread_pool.h"
