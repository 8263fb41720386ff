kernel void affine(global uint* y, global const uint* x, uint a, uint b) {
    y[get_global_id(0)] = a * x[get_global_id(0)] + b;
}

kernel void bump(global uint* x) {
    x[get_global_id(0)] += 1;
}

kernel void iterate(global uint* y, global const uint* x, uint rounds) {
    uint first = x[get_global_id(0)], value = first;
    for (uint round = 0; round < rounds; round++) value = value * value + first;
    y[get_global_id(0)] = value;
}
