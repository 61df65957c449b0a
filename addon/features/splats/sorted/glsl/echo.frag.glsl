/* The upper half of each word, and whether its lowest bit is set. */
void main()
{
  uvec4 words = as_words(texelFetch(source, ivec2(0), 0));
  out_colour = vec4((words >> 16u) * 2u + (words & 1u));
}
