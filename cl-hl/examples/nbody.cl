// `Body` is declared by the host, from its Rust struct.

// Each work-group loads the bodies a tile at a time, so that it reads each from global memory once.
kernel void advance(global Body* next, global const Body* bodies, local float4* tile, uint count, float dt) {
    size_t i = get_global_id(0), lane = get_local_id(0), lanes = get_local_size(0);
    Body own = bodies[min(i, (size_t)count - 1)];
    float3 pull = 0;
    for (ulong first = 0; first < count; first += lanes) {
        ulong j = first + lane;
        tile[lane] = j < count ? (float4)(bodies[j].position, bodies[j].mass) : (float4)0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t k = 0; k < lanes; k++) {
            float3 to = tile[k].xyz - own.position;
            float near = rsqrt(dot(to, to) + SOFTENING);
            pull += to * (tile[k].w * near * near * near);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    own.velocity += pull * dt;
    own.position += own.velocity * dt;
    if (i < count) next[i] = own;
}
