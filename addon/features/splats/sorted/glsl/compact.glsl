/* The chosen rows, in order and without gaps. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker >= threads) {
    return;
  }
  int next = sum_before(worker);
  for (uint bits = imageLoad(chosen, slot(worker)).x; bits != 0u; bits &= bits - 1u) {
    imageStore(rows, slot(next), uvec4(worker * 32 + findLSB(bits)));
    next++;
  }
}
