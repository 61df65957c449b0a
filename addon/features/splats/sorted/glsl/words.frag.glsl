/* The halves of a texel's first two words, or its last two, as floats that any GPU reads back. */
void main()
{
  uvec4 texel = as_words(texelFetch(source, ivec2(gl_FragCoord.xy), 0));
  uvec2 two = last_two != 0 ? texel.zw : texel.xy;
  out_colour = vec4(uvec4(two.x & 0xffffu, two.x >> 16u, two.y & 0xffffu, two.y >> 16u));
}
