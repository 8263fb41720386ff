// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and uniform and normal numbers from it.
//
// A seed's sequence comes in blocks of four 32-bit values, or two doubles. Only operations that
// OpenCL rounds correctly are used, and no product is left for a compiler to fuse with a sum, so
// every device gives the same bits unless it is given a fast-math option.

#ifndef CL_HL_RANDOM_H
#define CL_HL_RANDOM_H

#define CL_HL_INLINE static inline __attribute__((always_inline))

CL_HL_INLINE uint4 philox4x32_10(uint4 counter, uint2 key) {
    uint a = counter.x, b = counter.y, c = counter.z, d = counter.w;
#pragma unroll
    for (uint step = 0; step < 10; step++) {
        const ulong first = (ulong)a * 0xd2511f53u, second = (ulong)c * 0xcd9e8d57u;
        a = (uint)(second >> 32) ^ b ^ (key.x + step * 0x9e3779b9u);
        b = (uint)second;
        c = (uint)(first >> 32) ^ d ^ (key.y + step * 0xbb67ae85u);
        d = (uint)first;
    }
    return (uint4)(a, b, c, d);
}

CL_HL_INLINE uint4 random_bits_uint4(ulong seed, ulong block) {
    return philox4x32_10((uint4)((uint)block, (uint)(block >> 32), 0u, 0u),
                         (uint2)((uint)seed, (uint)(seed >> 32)));
}

// Multiples of 2^-24 from 0 up to, but not including, 1.
CL_HL_INLINE float4 random_uniform_float4(ulong seed, ulong block) {
    const uint4 bits = random_bits_uint4(seed, block) >> 8;
    return (float4)((float)bits.x, (float)bits.y, (float)bits.z, (float)bits.w) * 0x1p-24f;
}

// The Box-Muller transform: a radius of sqrt(-2 ln u), at an angle of a number of quarter turns
// and a rest within an eighth of a turn.
CL_HL_INLINE float2 cl_hl_normal_float2(uint radial, uint angular) {
    // u = 2^e (1 + f), where 1 + f is within a factor of the root of 2 from 1.
    const uint u = as_uint(fma((float)radial, 0x1p-32f, 0x1p-33f));
    const int e = as_int(u - 0x3f3504f3u) >> 23;
    const float f = as_float(u - ((uint)e << 23)) - 1.0f;
    // This meets -2 ln(1 + f) / f at nine Chebyshev nodes.
    float p = fma(f, -0.170666263f, 0.285385162f);
    p = fma(f, fma(f, fma(f, p, -0.29954803f), 0.331559867f), -0.399118662f);
    p = fma(f, fma(f, fma(f, fma(f, p, 0.500027061f), -0.666683853f), 0.99999994f), -2.0f);
    const float square = fabs(fma(f, p, (float)e * -1.38629436f));

    // Newton's steps for the root and half its reciprocal, from a guess made of the exponent.
    const float guess = as_float(0x5f375a86u - (as_uint(square) >> 1));
    float radius = square * guess, inverse = 0.5f * guess;
#pragma unroll
    for (uint step = 0; step < 3; step++) {
        const float error = fma(-radius, inverse, 0.5f);
        radius = fma(radius, error, radius);
        inverse = fma(inverse, error, inverse);
    }

    const float x = (float)as_int(angular << 2) * (1.57079633f * 0x1p-32f), xx = x * x;
    float s = fma(xx, fma(xx, 2.75573192e-6f, -1.98412698e-4f), 8.33333333e-3f);
    s = fma(x * xx, fma(xx, s, -0.166666667f), x);
    float c = fma(xx, fma(xx, 2.48015873e-5f, -1.38888889e-3f), 4.16666667e-2f);
    c = fma(xx, fma(xx, c, -0.5f), 1.0f);
    radius = as_float(as_uint(radius) ^ (angular & 0x80000000u));
    return angular & 0x40000000u ? (float2)(-s * radius, c * radius)
                                 : (float2)(c * radius, s * radius);
}

// Mean 0 and variance 1.
CL_HL_INLINE float4 random_normal_float4(ulong seed, ulong block) {
    const uint4 bits = random_bits_uint4(seed, block);
    return (float4)(cl_hl_normal_float2(bits.x, bits.y), cl_hl_normal_float2(bits.z, bits.w));
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Multiples of 2^-53 from 0 up to, but not including, 1.
CL_HL_INLINE double2 random_uniform_double2(ulong seed, ulong block) {
    const uint4 bits = random_bits_uint4(seed, block);
    const ulong first = upsample(bits.y, bits.x), second = upsample(bits.w, bits.z);
    return (double2)((double)(first >> 11), (double)(second >> 11)) * 0x1p-53;
}

// As for floats, but division and roots are exact here, and the polynomials are Taylor's.
CL_HL_INLINE double2 random_normal_double2(ulong seed, ulong block) {
    const uint4 bits = random_bits_uint4(seed, block);
    const ulong radial = upsample(bits.y, bits.x), angular = upsample(bits.w, bits.z);
    const ulong u = as_ulong((double)(radial >> 11 | 1) * 0x1p-53);
    const long e = as_long(u - 0x3fe6a09e667f3bcdul) >> 52;
    const double m = as_double(u - ((ulong)e << 52)), t = (m - 1.0) / (m + 1.0);
    double p = 0.0;
#pragma unroll
    for (int n = 21; n > 0; n -= 2) p = fma(t * t, p, -4.0 / n);
    double radius = sqrt(fma(t, p, (double)e * -1.3862943611198906));

    const double x = (double)(as_long(angular << 2) >> 11) * (1.5707963267948966 * 0x1p-53);
    double s = 1.0, c = 1.0;
#pragma unroll
    for (int n = 16; n > 0; n -= 2) {
        s = fma(x * x * (-1.0 / (n * (n + 1))), s, 1.0);
        c = fma(x * x * (-1.0 / (n * (n - 1))), c, 1.0);
    }
    s *= x;
    radius = angular >> 63 ? -radius : radius;
    return angular >> 62 & 1 ? (double2)(-s * radius, c * radius)
                             : (double2)(c * radius, s * radius);
}
#endif

#endif
