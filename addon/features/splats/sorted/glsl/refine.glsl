/* A bit for each merged splat: whether it is too coarse, and the budget can afford its rank. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker * 32 >= p.merged) {
    return;
  }
  uint bits = 0u;
  for (int k = 0; k < min(32, p.merged - worker * 32); k++) {
    float rank = rank_of(worker * 32 + k);
    if (rank >= p.least_rank && (p.budget == 0 || sum_before(bin_of(rank) + 1) < p.budget)) {
      bits |= 1u << uint(k);
    }
  }
  imageStore(refined, slot(worker), uvec4(bits));
}
