/* Reading stored splats. docs/format.md gives the bits. */
struct Splat {
  vec3 centre;
  vec3 scale;
  float opacity;
  uint origin; /* 0 for an original splat */
  bool is_merged;
  bool is_left_out; /* hidden, deleted or outside a mesh that crops */
  bool is_selected;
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

/* Whether it is gone, stale, selected, and cropped by a mesh. */
bvec4 flags_of(int row)
{
  return bvec4((as_words(texelFetch(flags, slot(row / 32), 0)) >> uint(row % 32)) & 1u);
}

Splat splat_at(int row, uvec4 words)
{
  vec4 place = place_of(row);
  Splat splat;
  bvec4 flagged = flags_of(row);
  splat.is_left_out = flagged.x || flagged.w;
  splat.is_selected = flagged.z;
  splat.centre = p.dragging != 0 && flagged.z ? (p.drag * vec4(place.xyz, 1.0)).xyz : place.xyz;
  splat.scale = exp(three_fields(words.y, 0, 10) * LOG_SCALE_STEP + LOG_SCALE_MIN);
  splat.opacity = float(field(words.x, 24, 8)) / 255.0;
  splat.is_merged = floatBitsToInt(place.w) < 0;
  splat.origin = 0u;
  if (row < p.merged) {
    splat.origin = floatBitsToUint(place_of(row + p.merged).w);
  }
  return splat;
}

vec3 base_colour(uvec4 words)
{
  float span = pow(float(COLOUR_RANGE_GROWTH), float(words.y >> 30u));
  return (three_fields(words.x, 0, 8) / 255.0 - 0.5) * span + 0.5;
}

float largest(vec3 values)
{
  return max(values.x, max(values.y, values.z));
}

/* A mesh counts as its box here, and the flags say the rest. */
bool touches_crop(vec3 centre, float radius)
{
  bool reached = p.crop_encloses == 0;
  for (int i = 0; i < p.crops; i++) {
    vec4 kind = p.crop_kinds[i];
    vec3 place = (p.to_crop[i] * vec4(centre, 1.0)).xyz;
    float beyond = (kind.y != 0.0 ? length(place) : largest(abs(place))) - 1.0;
    if (kind.z == 0.0) {
      reached = reached || beyond <= radius * kind.x;
    }
    else if (kind.w == 0.0 && beyond <= -radius * kind.x) {
      return false;
    }
  }
  return reached;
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
  return within && !splat.is_left_out && touches_crop(splat.centre, 0.0);
}
