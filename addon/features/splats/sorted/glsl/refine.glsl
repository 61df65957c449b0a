/* A bit for each merged splat: whether it is too coarse, and the budget can afford its rank. */
void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker * 32 >= count) {
    return;
  }
  int bins = budget != 0 ? min(int(imageLoad(limit, ivec2(0, 0)).x), LAST_BIN) : LAST_BIN;
  uint bits = 0u;
  for (int k = 0; k < min(32, count - worker * 32); k++) {
    bits |= uint(int(imageLoad(ranks, slot(worker * 32 + k)).x >> 3u) < bins) << uint(k);
  }
  imageStore(refined, slot(worker), uvec4(bits));
}
