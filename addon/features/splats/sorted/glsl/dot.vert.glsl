/* A square over each vertex that the modifier leaves in the viewport to be clicked. */
void main()
{
  int index = gl_InstanceID * QUADS + int(corner.z);
  int row = p.rows - 1 - min(index, p.dot_count - 1) * p.dot_stride;
  vec4 clip = p.window * p.to_view * vec4(place_of(row).xyz, 1.0);
  /* Blender pulls vertices a little towards the eye. */
  float pull = p.window[3][3] == 0.0 ? -0.005 * p.window[3][2] / clip.w : 2e-5 / p.window[0][0];
  float depth = clip.z / clip.w * 0.5 + 0.5;
  depths = vec2(depth - pull - 3e-7, depth + pull / 4.0 + 3e-7);
  gl_Position = vec4(clip.xy + corner.xy * dot_size / vec2(p.width, p.height) * clip.w, clip.zw);
}
