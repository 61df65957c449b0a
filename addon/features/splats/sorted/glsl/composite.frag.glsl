vec3 to_linear(vec3 encoded)
{
  vec3 curved = pow((encoded + 0.055) / 1.055, vec3(2.4));
  return mix(encoded / 12.92, curved, step(vec3(0.04045), encoded));
}

/* Blender blends this over the scene in linear light, and the splats were blended in their own
 * encoding. The result is exact over the backdrop, and close to it over anything else. */
void main()
{
  vec4 splats = texelFetch(picture, ivec2(uv * vec2(textureSize(picture, 0))), 0);
  float through = clamp(1.0 - splats.a, 0.0, 1.0);
  float linear_through = pow(through, 2.2);
  vec3 wanted = to_linear(min(splats.rgb + through * backdrop, 1.0));
  out_colour = vec4(max(wanted - linear_through * to_linear(backdrop), 0.0), 1.0 - linear_through);
}
