// Plays the scenario that its argument names.
void scenario(const char *name);

int main(int count, char **words) { scenario(words[count - 1]); }
