/* How a stored splat falls on the screen. */
struct Outline {
  vec3 place; /* from -1 to 1 in the view */
  float depth;
  vec2 along; /* the direction of the longer axis */
  vec2 variance; /* along it and across it, in square pixels, before any blur */
  float area;
  float pixels_per_unit; /* of the world, at its depth */
  bool shows;
};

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

/* How many pixels each of the splat's axes covers along one axis of the screen. */
vec3 pixels_along(vec2 zoom, float shift, float place, float w, mat3 axes)
{
  float slope = shift - clamp(place, -1.3, 1.3) * p.window[2][3];
  return vec3(zoom, slope) * axes / w;
}

Outline outline_of(Splat splat, uvec4 words)
{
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

  Outline outline;
  outline.place = place;
  outline.depth = -seen.z;
  outline.along = normalize(along);
  outline.variance = variance;
  outline.area = area;
  outline.pixels_per_unit = abs(p.window[0][0]) * p.width / 2.0 / clip.w;
  outline.shows = clip.w > 0.0 && abs(place.z) <= 1.0 && p.scale > 0.0;
  return outline;
}

/* From the centre to a point so many sigmas along each axis, in the units of `place`. */
vec2 offset_in(Outline outline, vec2 sigmas)
{
  vec2 pixels = sigmas * min(sqrt(outline.variance + BLUR), vec2(6e4));
  vec2 across = vec2(-outline.along.y, outline.along.x);
  return 2.0 * (outline.along * pixels.x + across * pixels.y) / vec2(p.width, p.height);
}
