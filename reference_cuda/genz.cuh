// Genz's six test integrands on the unit cube of DIM dimensions. The formulas count axes from 1.
#pragma once

#ifndef DIM
#define DIM 5
#endif

namespace genz {

// f1 = cos(sum of i x_i)
struct Oscillatory {
    __device__ double operator()(const double* x) const
    {
        double phase = 0.0;
        for (int i = 0; i < DIM; ++i) phase += (i + 1) * x[i];
        return cos(phase);
    }
};

// f2 = product of 1 / (1 / 50^2 + (x_i - 1/2)^2)
struct ProductPeak {
    __device__ double operator()(const double* x) const
    {
        double product = 1.0;
        for (int i = 0; i < DIM; ++i) product *= 1.0 / 2500.0 + (x[i] - 0.5) * (x[i] - 0.5);
        return 1.0 / product;
    }
};

// f3 = (1 + sum of i x_i)^(-DIM - 1)
struct CornerPeak {
    __device__ double operator()(const double* x) const
    {
        double base = 1.0;
        for (int i = 0; i < DIM; ++i) base += (i + 1) * x[i];
        return pow(base, -DIM - 1);
    }
};

// f4 = exp(-625 sum of (x_i - 1/2)^2)
struct Gaussian {
    __device__ double operator()(const double* x) const
    {
        double square = 0.0;
        for (int i = 0; i < DIM; ++i) square += (x[i] - 0.5) * (x[i] - 0.5);
        return exp(-625.0 * square);
    }
};

// f5 = exp(-10 sum of |x_i - 1/2|)
struct Continuous {
    __device__ double operator()(const double* x) const
    {
        double distance = 0.0;
        for (int i = 0; i < DIM; ++i) distance += fabs(x[i] - 0.5);
        return exp(-10.0 * distance);
    }
};

// f6 = exp(sum of (i + 4) x_i) where every x_i < (i + 3) / 10, and 0 elsewhere
struct Discontinuous {
    __device__ double operator()(const double* x) const
    {
        double exponent = 0.0;
        for (int i = 0; i < DIM; ++i) {
            if (x[i] >= (i + 4) / 10.0) return 0.0;
            exponent += (i + 5) * x[i];
        }
        return exp(exponent);
    }
};

} // namespace genz
