/* Unpacks one chosen splat into an ellipse on the screen. It is a fragment shader so that it also
 * serves where numpy chooses and sorts. */
mat3 rotation_of(uint word)
{
  vec3 three = (three_fields(word, 0, 10) - 511.0) * ROTATION_STEP;
  float most = sqrt(max(1.0 - dot(three, three), 0.0));
  uint place = word >> 30u;
  float w = place == 0u ? most : three.x;
  float x = place == 0u ? three.x : (place == 1u ? most : three.y);
  float y = place < 2u ? three.y : (place == 2u ? most : three.z);
  float z = place == 3u ? most : three.z;
  return mat3(2.0 * vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y),
              2.0 * vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x),
              2.0 * vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y));
}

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
  float span = pow(float(COLOUR_RANGE_GROWTH), float(words.y >> 30u));
  vec3 colour = (three_fields(words.x, 0, 8) / 255.0 - 0.5) * span + 0.5;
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

/* How many pixels each of the splat's axes covers along one axis of the screen. */
vec3 pixels_along(vec2 zoom, float shift, float place, float w, mat3 axes)
{
  float slope = shift - clamp(place, -1.3, 1.3) * p.window[2][3];
  return vec3(zoom, slope) * axes / w;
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
  vec4 seen = p.to_view * vec4(splat.centre, 1.0);
  vec4 clip = p.window * seen;
  vec3 place = clip.xyz / clip.w;

  mat4 to_view = p.dragging != 0 && splat.is_selected ? p.to_view * p.drag : p.to_view;
  mat3 turned = mat3(to_view[0].xyz, to_view[1].xyz, to_view[2].xyz) * rotation_of(words.z);
  vec3 size = splat.scale * p.scale;
  mat3 axes = mat3(turned[0] * size.x, turned[1] * size.y, turned[2] * size.z);
  vec3 u = pixels_along(vec2(p.window[0][0], 0.0), p.window[2][0], place.x, clip.w, axes) * p.width / 2.0;
  vec3 v = pixels_along(vec2(0.0, p.window[1][1]), p.window[2][1], place.y, clip.w, axes) * p.height / 2.0;

  /* The determinant from a cross product, since a difference would lose a needle's width. */
  float uu = dot(u, u), uv_cross = dot(u, v), vv = dot(v, v);
  float area = length(cross(u, v));
  float lean = (uu - vv) / 2.0;
  float spread = length(vec2(lean, uv_cross));
  float major = (uu + vv) / 2.0 + spread;
  vec2 variance = vec2(major, area * (area / max(major, 1e-20)));
  vec2 along = lean >= 0.0 ? vec2(spread + lean + 1e-12, uv_cross) : vec2(uv_cross, spread - lean);
  vec2 sigma = sqrt(variance + BLUR);

  float opacity = min(splat.opacity * p.opacity, 1.0);
  if (p.point_sigma > 0.0) {
    sigma = vec2(p.point_sigma);
  }
  else if (p.antialiased != 0) {
    opacity *= area / (sigma.x * sigma.y);
  }
  bool shows = clip.w > 0.0 && abs(place.z) <= 1.0 && p.scale > 0.0 && is_kept(splat);
  out_centre = vec4(shows ? place : vec3(0.0), -seen.z);
  out_shape = shows ? vec4(normalize(along), min(sigma, vec2(6e4))) : vec4(0.0);
  out_colour = shows ? vec4(clamp(colour_of(row, words, splat), 0.0, 100.0), opacity) : vec4(0.0);
}
