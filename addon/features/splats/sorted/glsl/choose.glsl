/* A bit for each splat: whether it is in the cut and in the frame. */
uint refined_bits(int worker)
{
  return imageLoad(refined, slot(worker)).x;
}

bool is_in_cut(int row, int parent)
{
  if (p.merged == 0) {
    return (row % THINNING_PERIOD) * p.thinning_rate % THINNING_PERIOD < p.thinning_rate;
  }
  return parent < 0 || field(refined_bits(parent / 32), parent % 32, 1) != 0u;
}

bool is_in_frame(Splat splat)
{
  float inside = 0.0;
  for (int i = 0; i < 6; i++) {
    inside = min(inside, dot(p.frame_planes[i], vec4(splat.centre, 1.0)));
  }
  return -inside <= REACH_SIGMAS * largest(splat.scale) * p.scale * p.stretch;
}

void main()
{
  int worker = int(gl_GlobalInvocationID.x);
  if (worker * 32 >= p.rows) {
    return;
  }
  /* Most rows of a tileset are of other levels than the drawn ones, and are flagged as gone. */
  bool all_gone = as_words(texelFetch(flags, slot(worker), 0)).x == 0xFFFFFFFFu;
  uint in_cut = 0u;
  for (int k = 0; k < (all_gone ? 0 : min(32, p.rows - worker * 32)); k++) {
    int row = worker * 32 + k;
    in_cut |= uint(is_in_cut(row, int(words_of(row).w))) << uint(k);
  }
  if (worker * 32 < p.merged) {
    in_cut &= ~refined_bits(worker);
  }

  uint bits = 0u;
  for (; in_cut != 0u; in_cut &= in_cut - 1u) {
    int k = findLSB(in_cut);
    Splat splat = splat_at(worker * 32 + k, words_of(worker * 32 + k));
    bool orphan = splat.is_merged && p.merged == 0;
    bits |= uint(!orphan && is_in_frame(splat) && is_kept(splat)) << uint(k);
  }
  imageStore(chosen, slot(worker), uvec4(bits));
  imageStore(sums, slot(worker), uvec4(bitCount(bits)));
}
