/* Unpacks one chosen splat into an ellipse on the screen. It is a fragment shader so that it also
 * serves where numpy chooses and sorts. */

/* What a merged splat gains each time that its level doubles. These suited three captures best. */
#define MERGED_BLUR 0.05 /* square pixels */
#define MERGED_DENSITY 0.14 /* of its opacity, at a width of one pixel */

vec3 coefficient(uint word, int half_index)
{
  return three_fields(word, half_index * SLOT_BITS, 5) - float(SH_LEVELS);
}

vec3 view_colour(int row, vec3 ray)
{
  uvec4 low = as_words(texelFetch(sh_low, folded(row, p.row_shift), 0));
  float x = ray.x, y = ray.y, z = ray.z;
  float xx = x * x, yy = y * y, zz = z * z;
  vec3 total = 0.48860251 *
               (z * coefficient(low.y, 0) - y * coefficient(low.x, 1) - x * coefficient(low.y, 1));
  if (p.sh_degree > 1) {
    uvec4 high = as_words(texelFetch(sh_high, folded(row, p.row_shift), 0));
    total += 1.09254843 * (x * y * coefficient(low.z, 0) - y * z * coefficient(low.z, 1) -
                           x * z * coefficient(low.w, 1) + 0.5 * (xx - yy) * coefficient(high.x, 0));
    total += 0.31539157 * (3.0 * zz - 1.0) * coefficient(low.w, 0);
    if (p.sh_degree > 2) {
      float polar = 1.0 - 5.0 * zz;
      total += 0.59004359 * (y * (yy - 3.0 * xx) * coefficient(high.x, 1) +
                             x * (3.0 * yy - xx) * coefficient(high.w, 1));
      total += 2.89061144 * z * (x * y * coefficient(high.y, 0) + 0.5 * (xx - yy) * coefficient(high.w, 0));
      total += 0.45704580 * polar * (y * coefficient(high.y, 1) + x * coefficient(high.z, 1));
      total -= 0.37317633 * z * (polar + 2.0) * coefficient(high.z, 0);
    }
  }
  float gain_steps = float(field(low.x, 0, SLOT_BITS)) - float(GAIN_ONE);
  return total * exp2(gain_steps / float(GAIN_STEPS_PER_OCTAVE)) / float(SH_LEVELS);
}

vec3 colour_of(int row, uvec4 words, Splat splat)
{
  vec3 colour = base_colour(words);
  if (p.by_level != 0) {
    int level = int(field(splat.origin, 0, LEVEL_BITS));
    vec3 hue = p.level_colours[level > 0 ? (level - 1) % (LEVEL_COLOURS - 1) + 1 : 0].rgb;
    return hue * (dot(colour, vec3(0.2)) + 0.4);
  }
  if (p.sh_degree > 0) {
    colour += view_colour(row, normalize(splat.centre * p.eye.w - p.eye.xyz));
  }
  colour = (p.grade * vec4(colour, 1.0)).rgb;
  return splat.is_selected ? mix(colour, p.selection_tint.rgb, p.selection_tint.a) : colour;
}

void main()
{
  int index = (int(gl_FragCoord.y) << SLOT_SHIFT) + int(gl_FragCoord.x) - first;
  if (index < 0 || index >= count) {
    discard;
    return;
  }
  int row = int(as_words(texelFetch(rows, slot(index), 0)).x);
  uvec4 words = words_of(row);
  Splat splat = splat_at(row, words);
  Outline outline = outline_of(splat, words);
  vec2 sigma = sqrt(outline.variance + BLUR);

  float opacity = min(splat.opacity * p.opacity, 1.0);
  if (p.point_sigma > 0.0) {
    sigma = vec2(p.point_sigma);
  }
  else if (p.antialiased != 0) {
    opacity *= outline.area / (sigma.x * sigma.y);
  }
  else {
    /* The blur would have thickened each of a merged splat's originals, and not it alone. */
    float doublings = log2(float(field(splat.origin, 0, LEVEL_BITS)) + 1.0);
    sigma = sqrt(outline.variance + BLUR + MERGED_BLUR * doublings);
    opacity *= 1.0 + doublings * MERGED_DENSITY / sigma.y;
  }
  bool shows = outline.shows && is_kept(splat);
  out_centre = vec4(shows ? outline.place : vec3(0.0), outline.depth);
  out_shape = shows ? vec4(outline.along, min(sigma, vec2(6e4))) : vec4(0.0);
  out_colour = shows ? vec4(clamp(colour_of(row, words, splat), 0.0, 100.0), opacity) : vec4(0.0);
}
