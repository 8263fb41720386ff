// CUB's entrant in the benchmark, on CUDA's first device. peers.rs has the protocol.
//
// Its output and its temporary storage are allocated beforehand.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>

// As BRIEF in mod.rs.
constexpr double BRIEF = 0.005;

static std::vector<void*> allocations;

static void require(bool condition, const char* problem) {
    if (condition) return;
    std::fprintf(stderr, "CUB: %s\n", problem);
    std::exit(1);
}

static void check(cudaError_t status) {
    require(status == cudaSuccess, cudaGetErrorString(status));
}

template <class T> T* allocate(size_t len) {
    check(cudaMalloc(&allocations.emplace_back(), len * sizeof(T)));
    return static_cast<T*>(allocations.back());
}

template <class T> T* upload(const std::vector<T>& host) {
    T* device = allocate<T>(host.size());
    check(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyDefault));
    return device;
}

// Also clears them on the device, so that the next check sees only a later call's work.
template <class T> std::vector<T> take(T* device, size_t len) {
    std::vector<T> host(len);
    check(cudaMemcpy(host.data(), device, len * sizeof(T), cudaMemcpyDefault));
    check(cudaMemset(device, 0, len * sizeof(T)));
    return host;
}

// SplitMix64.
template <class T> std::vector<T> random_keys(size_t len) {
    std::vector<T> keys(len);
    for (size_t i = 0; i < len; i++) {
        uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        keys[i] = T(bits ^ bits >> 31);
    }
    return keys;
}

template <class T> uint64_t checksum(const std::vector<T>& keys) {
    return std::accumulate(keys.begin(), keys.end(), uint64_t(0));
}

template <class T> bool is_sorted_with(const std::vector<T>& keys, uint64_t sum) {
    return std::is_sorted(keys.begin(), keys.end()) && checksum(keys) == sum;
}

struct Case {
    std::function<cudaError_t(void*, size_t&)> call;
    std::function<bool()> is_right;
};

static Case sort_u64(int len) {
    const auto keys = random_keys<uint64_t>(len);
    uint64_t *from = upload(keys), *to = allocate<uint64_t>(len), sum = checksum(keys);
    return {[=](void* temporary, size_t& bytes) {
                return cub::DeviceRadixSort::SortKeys(temporary, bytes, from, to, len);
            },
            [=] { return is_sorted_with(take(to, len), sum); }};
}

static Case sort_pairs(int len) {
    auto host = random_keys<uint32_t>(len);
    const uint64_t sum = checksum(host);
    uint32_t *keys = upload(host), *to_keys = allocate<uint32_t>(len);
    for (auto& key : host) key = ~key;
    uint32_t *values = upload(host), *to_values = allocate<uint32_t>(len);
    return {[=](void* temporary, size_t& bytes) {
                return cub::DeviceRadixSort::SortPairs(temporary, bytes, keys, to_keys, values,
                                                       to_values, len);
            },
            [=] {
                auto found = take(to_values, len);
                for (auto& value : found) value = ~value;
                return is_sorted_with(found, sum) && found == take(to_keys, len);
            }};
}

static Case histogram(int len) {
    std::vector<float> host;
    std::vector<uint32_t> expected(256);
    for (const uint32_t bits : random_keys<uint32_t>(len)) {
        host.push_back((bits >> 8) * 0x1p-24f);
        expected[bits >> 24]++;
    }
    float* x = upload(host);
    uint32_t* counts = allocate<uint32_t>(256);
    return {[=](void* temporary, size_t& bytes) {
                return cub::DeviceHistogram::HistogramEven(temporary, bytes, x, counts, 257, 0.0f,
                                                           1.0f, len);
            },
            [=] { return take(counts, 256) == expected; }};
}

int main() {
    Case current;
    void* temporary = nullptr;
    size_t bytes = 0;
    const auto timed = [&] {
        const auto start = std::chrono::steady_clock::now();
        check(current.call(temporary, bytes));
        check(cudaDeviceSynchronize());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    std::puts("ready");
    char line[64], word[64];
    for (int len; std::fgets(line, sizeof line, stdin);) {
        const bool is_case = std::sscanf(line, "%63s %d", word, &len) == 2;
        const auto is = [&](const char* name) { return std::strcmp(word, name) == 0; };
        if (is_case) {
            for (; !allocations.empty(); allocations.pop_back()) check(cudaFree(allocations.back()));
            current = (is("sort_u64") ? sort_u64 : is("sort_pairs") ? sort_pairs : histogram)(len);
            check(current.call(nullptr, bytes));
            temporary = allocate<char>(bytes);
            std::puts("ready");
            continue;
        }
        double seconds = timed();
        if (seconds < BRIEF) seconds = timed();
        require(!is("check") || current.is_right(), "the result is wrong");
        std::printf("%.9f\n", seconds);
    }
}
