// The life of one slot. An input with no row for the slot's state changes nothing.
module fpgacm_cm_table (
    input  wire logic [2:0] state,
    input  wire logic [4:0] on,
    output logic            has_row,
    output logic [2:0]      next,
    output logic [2:0]      send,
    output logic [2:0]      timer,
    output logic [1:0]      kind,
    output logic [3:0]      cause
);
  `define FPGACM_ROW(FROM, INPUT, TO, MESSAGE, CLOCK, KIND, CAUSE) \
    {fpgacm_pkg::SLOT_``FROM, fpgacm_pkg::ON_``INPUT}: \
      row = {1'b1, fpgacm_pkg::SLOT_``TO, fpgacm_pkg::SEND_``MESSAGE, fpgacm_pkg::TIMER_``CLOCK, \
             fpgacm_pkg::KIND, fpgacm_pkg::CAUSE};
  `define FPGACM_GOES(FROM, INPUT, TO, MESSAGE, CLOCK, KIND) \
    `FPGACM_ROW(FROM, INPUT, TO, MESSAGE, CLOCK, KIND, NO_CAUSE)
  `define FPGACM_ENDS(FROM, INPUT, MESSAGE, CAUSE) \
    `FPGACM_ROW(FROM, INPUT, FREE, MESSAGE, STOP, CLOSED, CAUSE)

  logic [15:0] row;
  assign {has_row, next, send, timer, kind, cause} = row;

  always @* begin
    case ({state, on})
      //           State         Input         Next          Send     Timer     Event, or cause
      `FPGACM_GOES(FREE,         REQ,          OPENED,       NOTHING, STOP,     OPENED)

      `FPGACM_GOES(OPENED,       ACCEPT,       REP_SENT,     REP,     RESPONSE, NO_EVENT)
      `FPGACM_ENDS(OPENED,       REFUSE,                     REFUSAL, REFUSED)

      `FPGACM_GOES(REP_SENT,     RTU,          ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `FPGACM_GOES(REP_SENT,     DATA,         ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `FPGACM_GOES(REP_SENT,     MRA,          MRA_RECEIVED, NOTHING, SERVICE,  NO_EVENT)
      `FPGACM_GOES(REP_SENT,     REPEATED_REQ, REP_SENT,     REP,     KEEP,     NO_EVENT)
      `FPGACM_GOES(REP_SENT,     PROBE,        REP_SENT,     REP,     PROBE,    NO_EVENT)
      `FPGACM_GOES(REP_SENT,     TIMEOUT,      REP_SENT,     REP,     KEEP,     NO_EVENT)
      `FPGACM_ENDS(REP_SENT,     LAST_TIMEOUT,               GIVE_UP, NO_RTU)
      `FPGACM_ENDS(REP_SENT,     DISCONNECT,                 CANCEL,  DISCONNECTED)
      `FPGACM_ENDS(REP_SENT,     REJ,                        NOTHING, PEER_REJECTED)
      `FPGACM_ENDS(REP_SENT,     STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `FPGACM_GOES(MRA_RECEIVED, RTU,          ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `FPGACM_GOES(MRA_RECEIVED, DATA,         ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `FPGACM_GOES(MRA_RECEIVED, TIMEOUT,      MRA_RECEIVED, REP,     KEEP,     NO_EVENT)
      `FPGACM_ENDS(MRA_RECEIVED, LAST_TIMEOUT,               GIVE_UP, NO_RTU)
      `FPGACM_ENDS(MRA_RECEIVED, DISCONNECT,                 CANCEL,  DISCONNECTED)
      `FPGACM_ENDS(MRA_RECEIVED, REJ,                        NOTHING, PEER_REJECTED)
      `FPGACM_ENDS(MRA_RECEIVED, STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `FPGACM_GOES(ESTABLISHED,  LAP,          ESTABLISHED,  APR,     KEEP,     NO_EVENT)
      `FPGACM_GOES(ESTABLISHED,  PROBE,        PROBING,      REP,     PROBE,    NO_EVENT)
      `FPGACM_GOES(ESTABLISHED,  DISCONNECT,   DREQ_SENT,    DREQ,    RESPONSE, NO_EVENT)
      `FPGACM_ENDS(ESTABLISHED,  ABANDON,                    DREQ,    PEER_SILENT)
      `FPGACM_ENDS(ESTABLISHED,  DREQ,                       DREP,    PEER_DISCONNECTED)
      `FPGACM_ENDS(ESTABLISHED,  REJ,                        NOTHING, PEER_REJECTED)
      `FPGACM_ENDS(ESTABLISHED,  STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `FPGACM_GOES(PROBING,      RTU,          ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `FPGACM_GOES(PROBING,      DATA,         ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `FPGACM_GOES(PROBING,      MRA,          ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `FPGACM_GOES(PROBING,      LAP,          ESTABLISHED,  APR,     STOP,     NO_EVENT)
      `FPGACM_GOES(PROBING,      TIMEOUT,      PROBING,      REP,     KEEP,     NO_EVENT)
      `FPGACM_ENDS(PROBING,      LAST_TIMEOUT,               DREQ,    PEER_SILENT)
      `FPGACM_GOES(PROBING,      DISCONNECT,   DREQ_SENT,    DREQ,    PROBE,    NO_EVENT)
      `FPGACM_ENDS(PROBING,      ABANDON,                    DREQ,    PEER_SILENT)
      `FPGACM_ENDS(PROBING,      REJ,                        NOTHING, PEER_REJECTED)
      `FPGACM_ENDS(PROBING,      STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `FPGACM_ENDS(DREQ_SENT,    DREP,                       NOTHING, DISCONNECTED)
      `FPGACM_GOES(DREQ_SENT,    PROBE,        DREQ_SENT,    DREQ,    PROBE,    NO_EVENT)
      `FPGACM_GOES(DREQ_SENT,    TIMEOUT,      DREQ_SENT,    DREQ,    KEEP,     NO_EVENT)
      `FPGACM_ENDS(DREQ_SENT,    LAST_TIMEOUT,               NOTHING, NO_DREP)
      `FPGACM_ENDS(DREQ_SENT,    DREQ,                       DREP,    DISCONNECTED)
      `FPGACM_ENDS(DREQ_SENT,    REJ,                        NOTHING, DISCONNECTED)
      `FPGACM_ENDS(DREQ_SENT,    STALE_REQ,                  DREQ,    PEER_RESTARTED)
      default: row = '0;
    endcase
  end

  `undef FPGACM_ROW
  `undef FPGACM_GOES
  `undef FPGACM_ENDS
endmodule
