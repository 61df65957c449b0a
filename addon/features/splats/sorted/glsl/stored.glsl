/* Reading stored splats. docs/format.md gives the bits. */
struct Splat {
  vec3 centre;
  vec3 scale;
  float opacity;
  uint origin; /* 0 for an original splat */
  bool is_merged;
};

vec4 place_of(int row)
{
  return texelFetch(places, folded(row, p.row_shift), 0);
}

/* Colour, scale, rotation and parent. */
uvec4 words_of(int row)
{
  return as_words(texelFetch(attributes, folded(row, p.row_shift), 0));
}

Splat splat_at(int row, uvec4 words)
{
  vec4 place = place_of(row);
  Splat splat;
  splat.centre = place.xyz;
  splat.scale = exp(three_fields(words.y, 0, 10) * LOG_SCALE_STEP + LOG_SCALE_MIN);
  splat.opacity = float(field(words.x, 24, 8)) / 255.0;
  splat.is_merged = floatBitsToInt(place.w) < 0;
  splat.origin = 0u;
  if (row < p.merged) {
    splat.origin = floatBitsToUint(place_of(row + p.merged).w);
  }
  return splat;
}

float largest(vec3 values)
{
  return max(values.x, max(values.y, values.z));
}

bool touches_crop(vec3 centre, float radius)
{
  vec3 place = (p.to_crop * vec4(centre, 1.0)).xyz;
  float size = p.crop_shape == 2 ? length(place) : largest(abs(place));
  float beyond = p.crop_inverted != 0 ? 1.0 - size : size - 1.0;
  return p.crop_shape == 0 || beyond <= radius * p.crop_stretch;
}

bool is_kept(Splat splat)
{
  float opacity = splat.opacity;
  float size = largest(splat.scale);
  if (splat.origin != 0u) {
    opacity = float(field(splat.origin, LEVEL_BITS, 8)) / 255.0;
    size = exp(float(field(splat.origin, OWN_SIZE_BIT, 10)) * LOG_SCALE_STEP + LOG_SCALE_MIN);
  }
  bool within = opacity >= p.min_opacity && (p.max_size <= 0.0 || size <= p.max_size);
  return within && touches_crop(splat.centre, 0.0);
}
