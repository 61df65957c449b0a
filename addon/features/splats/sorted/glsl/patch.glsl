/* Overwrites some rows of a texture, so that an edit uploads no others. */
void main()
{
  int first = int(gl_GlobalInvocationID.x) * RUN;
  for (int index = first; index < min(first + RUN, count); index++) {
    int row = int(as_words(texelFetch(new_rows, slot(index), 0)).x);
    imageStore(patched, folded(row, row_shift), texelFetch(new_texels, slot(index), 0));
  }
}
