// Thrust's containers, iterators, function objects, policies and random numbers, and its algorithms inside a kernel.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/for_each.h>
#include <thrust/functional.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/random.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>
#include <thrust/zip_function.h>

#include <cstdio>
#include <iostream>
#include <iterator>
#include <list>
#include <string>
#include <vector>

#define ALL(range) range.begin(), range.end()

template <class Vector> void print(const char* name, const Vector& all)
{
    std::cout << name << ": ";
    thrust::copy(ALL(all), std::ostream_iterator<typename Vector::value_type>(std::cout, " "));
    std::cout << "\n";
}

void containers()
{
    const std::list<int> list = {3, 1, 4};
    thrust::device_vector<int> v(ALL(list));
    v.push_back(1);
    v.insert(v.begin() + 1, 2, 9);
    v.erase(v.begin());
    v.resize(7);
    v[5] = v[0];
    v[6] += 5;
    ++v.front();
    v[1] = v[2] * v[3];
    print("edited", v);
    const thrust::device_vector<double> wide = v;
    thrust::host_vector<float> narrow = wide;
    print("converted", narrow);
    print("reversed", thrust::host_vector<int>(v.rbegin(), v.rend()));
    const int* const before = thrust::raw_pointer_cast(v.data());
    v = std::vector<int>{7, 8};
    std::cout << "assigned: " << v[1] << " " << v.size() << " " << (before == thrust::raw_pointer_cast(&v[0])) << " "
              << (v == thrust::host_vector<int>(v)) << "\n";
    thrust::host_vector<std::string> words = {"pear", "fig", "apple"};
    thrust::sort(ALL(words));
    print("words", words);
    try {
        thrust::device_vector<char> huge(size_t(1) << 50);
    } catch (const std::bad_alloc&) {
        std::cout << "too large: bad_alloc\n";
    }
}

struct MultiplyAdd {
    template <class Tuple>
    __host__ __device__ void operator()(Tuple t) const { thrust::get<2>(t) += thrust::get<0>(t) * thrust::get<1>(t); }
};
struct Order {
    __device__ void operator()(int& a, int& b) const
    {
        if (b < a) thrust::swap(a, b);
    }
};
struct Every {
    int step;
    __device__ int operator()(int i) const { return step * i; }
};
struct Bounds {
    using Pair = thrust::pair<int, int>;
    __host__ __device__ Pair operator()(const thrust::tuple<int, int>& t) const
    {
        int a, b;
        thrust::tie(a, b) = t;
        return thrust::make_pair(a, b);
    }
    __host__ __device__ Pair operator()(Pair a, Pair b) const
    {
        return Pair(thrust::min(a.first, b.first), thrust::max(a.second, b.second));
    }
};

void iterators()
{
    using namespace thrust::placeholders;
    thrust::device_vector<int> a = std::vector<int>{5, 2, 8, 2, 7, 5, 2, 9}, b(8), c(8, 1);
    thrust::transform(ALL(a), thrust::make_counting_iterator(0), b.begin(), (3 * _1 + _2) % 7);
    print("placeholders", b);
    const auto three = thrust::make_zip_iterator(thrust::make_tuple(a.begin(), b.begin(), c.begin()));
    thrust::for_each(three, three + 8, MultiplyAdd());
    print("zipped", c);

    const auto two = thrust::make_zip_iterator(a.begin(), b.begin());
    thrust::sort(two, two + 8);
    print("sorted tuples", b);
    const thrust::tuple<int, int> last = two[7];
    const auto [key, value] = last;
    const auto bounds = thrust::transform_reduce(two, two + 8, Bounds(), thrust::make_pair(99, -99), Bounds());
    printf("last %d %d, bounds %d %d\n", key, value, bounds.first, bounds.second);

    const auto counted = thrust::reduce_by_key(ALL(a), thrust::make_constant_iterator(1), thrust::make_discard_iterator(),
                                               thrust::make_transform_output_iterator(c.begin(), thrust::negate<int>()));
    printf("runs %d\n", int(counted.first - thrust::make_discard_iterator()));
    print("their lengths", c);
    thrust::for_each_n(two, 8, thrust::make_zip_function(Order()));
    print("ordered", a);

    const auto evens = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Every{2});
    const auto strided = thrust::make_permutation_iterator(b.begin(), evens);
    const int fresh[4] = {40, 30, 20, 10};
    thrust::copy(fresh, fresh + 4, strided);
    print("strided", b);
    const auto kept = thrust::unique_by_key(ALL(a), b.begin());
    b.erase(kept.second, b.end());
    print("unique_by_key", b);
}

void policies_and_lambdas()
{
    const int n = 1001;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    const thrust::device_ptr<float> wrapped = thrust::device_malloc<float>(n);
    float* const x = wrapped.get();
    const float scale = 0.5f;
    thrust::tabulate(thrust::cuda::par_nosync.on(stream), x, x + n, [=] __device__(int i) { return scale * (i % 17); });
    const float sum = thrust::reduce(thrust::cuda::par.on(stream), x, x + n, 0.0f,
                                     [] __host__ __device__(float a, float b) { return a + b; });
    thrust::for_each(thrust::counting_iterator<int>(0), thrust::counting_iterator<int>(n),
                     [=] __device__(int i) { wrapped[i] += i; });
    printf("lambdas: %g %g\n", sum, float(wrapped[n - 1]));
    thrust::device_free(wrapped);
    cudaStreamDestroy(stream);
}

// Each thread sorts a row of eight, and says what it finds there.
__global__ void rows(int* all, int* found)
{
    int* const row = all + 8 * threadIdx.x;
    thrust::default_random_engine engine(7);
    thrust::uniform_int_distribution<int> digit(0, 9);
    engine.discard(8 * threadIdx.x);
    for (int i = 0; i < 8; ++i) row[i] = digit(engine);
    thrust::sort(thrust::seq, row, row + 8);
    int* const end = thrust::unique(thrust::seq, row, row + 8);
    found[threadIdx.x] = 100 * thrust::reduce(thrust::seq, row, end) + int(thrust::lower_bound(thrust::seq, row, end, 5) - row);
    thrust::fill(thrust::seq, end, row + 8, -1);
    thrust::normal_distribution<float> normal(10.0f, 2.0f);
    found[3 + threadIdx.x] = int(100 * normal(engine));
}

void random_numbers()
{
    thrust::device_vector<int> all(24), found(6);
    rows<<<1, 3>>>(thrust::raw_pointer_cast(all.data()), thrust::raw_pointer_cast(found.data()));
    print("rows", all);
    print("found", found);
    thrust::minstd_rand0 older;
    thrust::minstd_rand newer;
    thrust::taus88 combined;
    older.discard(9999);
    newer.discard(9999);
    combined.discard(9999);
    printf("ten thousandth: %u %u %u\n", older(), newer(), combined());
    thrust::uniform_real_distribution<float> uniform(-1.0f, 3.0f);
    thrust::normal_distribution<double> normal;
    printf("uniform %.9g, normal %.9f\n", uniform(newer), normal(combined));
}

// Storage that the algorithms keep must not outlive a reset.
int sum_after_reset()
{
    cudaDeviceReset();
    thrust::device_vector<int> ones(20000, 1);
    return thrust::reduce(ALL(ones)) + thrust::reduce(ALL(ones));
}

int main()
{
    containers();
    iterators();
    policies_and_lambdas();
    random_numbers();
    printf("after a reset: %d\n", sum_after_reset());
}
