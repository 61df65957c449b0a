/* Lowers the ranks of merged splats whose errors would hardly be seen, so that a budget goes to the
 * others. Nothing is left out for being hidden, so a wrong guess can only cost detail. */
#define MOST_LOST 5.0 /* octaves of error */

/* The powers of these shares by which an error counts. They suited three captures best. */
#define BY_SIGHT 0.65
#define BY_FACING 0.25
#define BY_LIGHT 0.3

/* From 1 in plain sight to 0 far behind the cover, without steps that would make the cut flicker. */
float seen_at(vec2 place, float depth, float softness)
{
  vec2 last = vec2(textureSize(cover, 0) - 1);
  vec2 at = clamp((place * 0.5 + 0.5) * (last + 1.0) - 0.5, vec2(0.0), last);
  ivec2 low = ivec2(at), high = ivec2(ceil(at));
  vec4 nearest = vec4(texelFetch(cover, low, 0).x, texelFetch(cover, ivec2(high.x, low.y), 0).x,
                      texelFetch(cover, ivec2(low.x, high.y), 0).x, texelFetch(cover, high, 0).x);
  vec4 behind = max(depth - nearest, 0.0) / softness;
  vec4 seen = 1.0 / (1.0 + behind * behind);
  vec2 across = mix(seen.xz, seen.yw, fract(at.x));
  float in_frame = 1.0 - smoothstep(1.0, 1.02, max(abs(place.x), abs(place.y)));
  return mix(across.x, across.y, fract(at.y)) * in_frame;
}

float octaves_lost(int row)
{
  uvec4 words = words_of(row);
  Splat splat = splat_at(row, words);
  Outline outline = outline_of(splat, words);
  if (!outline.shows) {
    return 0.0; /* it may reach round the eye */
  }
  vec3 size = splat.scale * p.scale * p.stretch;
  float softness = largest(size) / 2.0;
  vec2 along = offset_in(outline, vec2(1.5, 0.0)), across = offset_in(outline, vec2(0.0, 1.5));
  float seen = seen_at(outline.place.xy + along, outline.depth, softness) +
               seen_at(outline.place.xy - along, outline.depth, softness) +
               seen_at(outline.place.xy + across, outline.depth, softness) +
               seen_at(outline.place.xy - across, outline.depth, softness);

  vec3 pixels = size * outline.pixels_per_unit;
  float facing = (outline.area + BLUR) / (largest(pixels * pixels.yzx) + BLUR);
  float light = dot(clamp(base_colour(words), 0.0, 1.0), vec3(0.3)) + 0.1;
  return -(BY_SIGHT * log2(max(seen / 4.0, 1e-6)) + BY_FACING * log2(facing) + BY_LIGHT * log2(light));
}

void main()
{
  int start = int(gl_GlobalInvocationID.x) * 32;
  for (int row = start; row < min(start + 32, p.merged); row++) {
    uint word = imageLoad(ranks, slot(row)).x;
    int bin = int(word >> 3u);
    if (bin < LAST_BIN) {
      bin += max(int(min(octaves_lost(row), MOST_LOST) * float(RANKS_PER_OCTAVE)), 0);
      imageStore(ranks, slot(row), uvec4(uint(min(bin, LAST_BIN - 1)) << 3u | (word & 7u)));
    }
  }
}
