/* core/splats/detail/cut.py, for one merged splat. */
float octaves(uint word, int lowest)
{
  return (float(field(word, lowest, LENGTH_BITS)) - float(LENGTH_ONE)) / float(STEPS_PER_OCTAVE);
}

float rank_of(int row)
{
  vec4 place = place_of(row);
  bvec4 flagged = flags_of(row);
  uint word = floatBitsToUint(place.w);
  vec4 centre = vec4(place.xyz, 1.0);
  float own_radius = exp2(octaves(word, LENGTH_BITS));
  float radius = own_radius * p.stretch;
  vec3 offset = vec3(dot(p.from_eye[0], centre), dot(p.from_eye[1], centre), dot(p.from_eye[2], centre));
  float away = max(length(offset) - radius, p.nearest);
  float beyond = 0.0;
  for (int i = 0; i < 6; i++) {
    beyond = max(beyond, -dot(p.detail_planes[i], centre) - radius);
  }
  away = min(away + float(FALLOFF) * beyond, away / max(p.outside, 1e-6));
  float error = octaves(word, 0) + float(flagged.y) * float(STALE_OCTAVES);
  float rank = (error + log2(p.focal * p.stretch / away)) * float(RANKS_PER_OCTAVE);
  rank = clamp(rank, float(1 - RANK_LIMIT), float(RANK_LIMIT - 1));
  return !flagged.x && touches_crop(place.xyz, own_radius) ? rank : float(-RANK_LIMIT);
}

/* A word for each merged splat: the bin of its rank, highest first, over the splats that refining it
 * adds. What is fine enough as it is goes in the last bin. */
void main()
{
  int start = int(gl_GlobalInvocationID.x) * 32;
  for (int row = start; row < min(start + 32, p.merged); row++) {
    float rank = rank_of(row);
    int bin = rank >= p.least_rank ? RANK_LIMIT - 1 - int(floor(rank)) : LAST_BIN;
    uint gained = field(floatBitsToUint(place_of(row).w), 2 * LENGTH_BITS, 3);
    imageStore(ranks, slot(row), uvec4(uint(bin) << 3u | gained));
  }
}
