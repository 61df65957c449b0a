/* Overwrites some rows of a texture, so that an edit uploads no others. */
void main()
{
  int index = int(gl_GlobalInvocationID.x);
  if (index < count) {
    int row = int(as_words(texelFetch(new_rows, slot(index), 0)).x);
    imageStore(patched, folded(row, row_shift), texelFetch(new_texels, slot(index), 0));
  }
}
