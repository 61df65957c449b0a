/* core/splats/detail/cut.py, for one merged splat. */
float octaves(uint word, int first)
{
  return (float(field(word, first, LENGTH_BITS)) - float(LENGTH_ONE)) / float(STEPS_PER_OCTAVE);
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

/* The highest ranks come first. */
int bin_of(float rank)
{
  return RANK_LIMIT - 1 - int(floor(rank));
}
