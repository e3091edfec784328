/* Runs one job: for its answer, or once between two marks, for qemu's trace. */
#include <stdio.h>

#include "job.h"

void job0_once(void);

__attribute__((noipa)) void mark(void) {}

int main(int count, char **words)
{
    const struct job *job = jobs[0];
    job->setup();
    if (count > 1 && words[1][0] == 't') {
        mark();
        job0_once();
        mark();
        return 0;
    }
    job->run(job->rounds);
    job->finish();
    return fwrite(job->answer, 1, job->answer_size, stdout) != job->answer_size;
}
