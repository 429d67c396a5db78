// The kernels of cpu_loops.cu as plain C loops, over grids of n cells a side.
#ifdef __cplusplus
extern "C" {
#endif
typedef const float* __restrict In;
typedef float* __restrict Out;

void plain_laplacian(In p, Out lap, In wz, In wx, int nxe, int nze, int pitch);
void plain_time_step(In p, Out q, In v2, In lap, float dt2, int nxe, int pitch);
void plain_heat(float c0, float c1, int n, In u, Out next);
void plain_poisson(In f, float h2, int n, In u, Out next);
void plain_varying(In k, float rx, float ry, float rz, int n, In u, Out next);
void plain_propagate(int n, float per_d, float dt2, In p, In q, Out p_old, Out q_old, In hxx, In hyy, In hzz, In hxy, In hyz,
                     In hxz, In vpz2, In vsz2, In vpx2, In vpn2);
#ifdef __cplusplus
}
#endif
