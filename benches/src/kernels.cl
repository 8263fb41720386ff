kernel void affine(global uint* y, global const uint* x, uint a, uint b) {
    y[get_global_id(0)] = a * x[get_global_id(0)] + b;
}

kernel void bump(global uint* x) {
    x[get_global_id(0)] += 1;
}
