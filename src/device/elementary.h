/* exp and log from additions, products and quotients alone, within 2 ulp. The CPU's and the GPU's
 * own round differently, and a last bit is enough to send a clustering or a layout another way. */
#pragma once

#include "base/scalars.h"

/* ln 2 in two parts; the first times any exponent is exact. */
#define CV_LN2_HIGH 0x1.62e42feep-1
#define CV_LN2_LOW 0x1.a39ef35793c76p-33

/* For exponents from -1022 to 1023. */
CV_INLINE double cv_power_of_two(int exponent) {
    return cv_from_bits((uint64_t)(exponent + 1023) << 52);
}

/* For any x but NaN. */
CV_INLINE double cv_exp(double x) {
    x = x < -750 ? -750 : x;
    x = x > 750 ? 750 : x;
    double whole = (x * M_LOG2E + 0x1.8p52) - 0x1.8p52;
    double r = x - whole * CV_LN2_HIGH - whole * CV_LN2_LOW;
    double tail = 1.0 / 39916800 + r * (1.0 / 479001600 + r * (1.0 / 6227020800));
    tail = 1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * tail));
    tail = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * tail));
    tail = 0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * tail));
    int half = (int)whole / 2;
    return (1 + (r + r * r * tail)) * cv_power_of_two(half) * cv_power_of_two((int)whole - half);
}

/* For finite x above 0. */
CV_INLINE double cv_log(double x) {
    int boost = x < 0x1p-1000 ? 100 : 0;
    uint64_t bits = cv_bits(x * cv_power_of_two(boost));
    int exponent = (int)((bits + (cv_bits(1) - cv_bits(M_SQRT1_2))) >> 52) - 1023;
    double excess = cv_from_bits(bits - ((uint64_t)exponent << 52)) - 1;
    double s = excess / (2 + excess);
    double z = s * s;
    double tail = 2.0 / 15 + z * (2.0 / 17 + z * (2.0 / 19 + z * (2.0 / 21)));
    tail = 2.0 / 9 + z * (2.0 / 11 + z * (2.0 / 13 + z * tail));
    tail = z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * tail)));
    exponent -= boost;
    return exponent * CV_LN2_HIGH + (excess - (s * (excess - tail) - exponent * CV_LN2_LOW));
}
