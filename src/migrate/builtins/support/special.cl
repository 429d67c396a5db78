// The relatives of the error function.

//: T,f,large in float,f,8 double,,25
// exp(x^2) erfc(x), by its asymptotic series where erfc would underflow.
${T} cuda_erfcx${f}(${T} x)
{
    if (x > ${large}) {
        ${T} s = 0.5${f} / x / x, sum = 1;
        for (int odd = 15; odd > 0; odd -= 2) sum = 1 - odd * s * sum;
        return sum * 0.56418958354775629${f} / x;
    }
    ${T} square = x * x, product = exp(square) * erfc(x);
    return isinf(product) ? product : fma(product, fma(x, x, -square), product);
}

//: T,f,low in float,f,1.21016175e-8f double,,-4.8336466567264567e-17
// erfc(-x / sqrt(2)) / 2. Far into the tail, the rounding of the argument has to be made good.
${T} cuda_normcdf${f}(${T} x)
{
    const ${T} root = 0.70710678118654752${f};
    ${T} z = -x * root, tail = erfc(z);
    if (z > 1 && tail > 0) tail = fma(tail, -2 * z * fma(-x, (${T})${low}, fma(-x, root, -z)), tail);
    return tail / 2;
}

//: T,f in float,f double,
// erfinv(y) for |y| <= 1/2, by Newton's method.
${T} cuda_erfinv_centre${f}(${T} y)
{
    const ${T} slope = 0.88622692545275801${f};
    ${T} x = slope * y;
    for (int i = 0; i < 4; ++i) x -= (erf(x) - y) * slope * exp(x * x);
    return copysign(x, y);
}

//: T,f in float,f double,
// erfcinv(y) for y <= 1/2, by Newton's method on log erfc, which is concave and does not underflow.
${T} cuda_erfcinv_tail${f}(${T} y)
{
    if (y == 0) return INFINITY;
    ${T} target = log(y), x = sqrt(-target);
    for (int i = 0; i < 6; ++i) {
        ${T} scaled = cuda_erfcx${f}(x);
        x += (log(scaled) - fma(x, x, target)) * scaled * 0.88622692545275801${f};
    }
    return x;
}

//: T,f in float,f double,
${T} cuda_erfinv${f}(${T} y)
{
    return fabs(y) <= 0.5${f} ? cuda_erfinv_centre${f}(y) : copysign(cuda_erfcinv_tail${f}(1 - fabs(y)), y);
}

//: T,f in float,f double,
${T} cuda_erfcinv${f}(${T} y) { return y < 0.5${f} ? cuda_erfcinv_tail${f}(y) : cuda_erfinv${f}(1 - y); }

//: T,f in float,f double,
${T} cuda_normcdfinv${f}(${T} y) { return 0 - 1.4142135623730950${f} * cuda_erfcinv${f}(2 * y); }
