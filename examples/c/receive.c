/* Takes a board's stream, in C.
 *
 *   cc receive.c $(pkg-config --cflags --libs fpgacm-c) -o receive
 *   ./receive                 a simulated FPGA
 *   ./receive PEER [LOCAL]    a real one, or `fpgacm device --send FILE`; from this local address
 */
#include <inttypes.h>
#include <stdio.h>

#include <fpgacm/host.h>

static fpgacm_code receive(fpgacm_host* host, const char* board, fpgacm_error* error) {
  fpgacm_stream* stream;
  const fpgacm_chunk* chunk;
  uint64_t total = 0;
  fpgacm_code code = fpgacm_host_receive(host, board, NULL, NULL, &stream, error);
  if (code != FPGACM_OK) return code;
  while ((code = fpgacm_stream_next(stream, FPGACM_FOREVER, &chunk, error)) == FPGACM_OK) {
    total += chunk->size; /* Use chunk->data here. */
    fpgacm_chunk_give_back(chunk, NULL);
  }
  printf("received %" PRIu64 " bytes\n", total);
  if (code == FPGACM_END) code = fpgacm_stream_stop(stream, 1000, error);
  fpgacm_stream_close(stream);
  return code;
}

int main(int argc, char** argv) {
  static uint8_t samples[1000000];
  const int simulated = argc < 2;
  const char* board = simulated ? "0x0002c90300a1b2c3" : argv[1];
  const fpgacm_host_options options = {
      .struct_size = sizeof options,
      .transport = simulated ? FPGACM_TRANSPORT_EMBEDDED : FPGACM_TRANSPORT_AUTO,
      .bind = argc > 2 ? argv[2] : NULL,
      .towards = board};
  fpgacm_host* host;
  fpgacm_error error;

  fpgacm_code code = fpgacm_host_open(&options, &host, &error);
  if (code == FPGACM_OK && simulated) {
    code = fpgacm_host_add_board(host, board, samples, sizeof samples, &error);
  }
  if (code == FPGACM_OK) code = receive(host, board, &error);
  if (code != FPGACM_OK) fprintf(stderr, "%s\n%s\n", error.cause, error.next_step);
  fpgacm_host_close(host);
  return code == FPGACM_OK ? 0 : 1;
}
