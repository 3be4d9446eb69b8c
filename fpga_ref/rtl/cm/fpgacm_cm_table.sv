// The life of one slot. An input with no row for the slot's state changes nothing.
module fpgacm_cm_table (
    input  logic [2:0] state,
    input  logic [4:0] on,
    output logic       has_row,
    output logic [2:0] next,
    output logic [2:0] send,
    output logic [2:0] timer,
    output logic [1:0] kind,
    output logic [3:0] cause
);
  `define ROW(FROM, INPUT, TO, MESSAGE, CLOCK, KIND, CAUSE) \
    {fpgacm_pkg::SLOT_``FROM, fpgacm_pkg::ON_``INPUT}: \
      row = {1'b1, fpgacm_pkg::SLOT_``TO, fpgacm_pkg::SEND_``MESSAGE, fpgacm_pkg::TIMER_``CLOCK, \
             fpgacm_pkg::KIND, fpgacm_pkg::CAUSE};
  `define GOES(FROM, INPUT, TO, MESSAGE, CLOCK, KIND) `ROW(FROM, INPUT, TO, MESSAGE, CLOCK, KIND, NO_CAUSE)
  `define ENDS(FROM, INPUT, MESSAGE, CAUSE) `ROW(FROM, INPUT, FREE, MESSAGE, STOP, CLOSED, CAUSE)

  logic [15:0] row;
  assign {has_row, next, send, timer, kind, cause} = row;

  always @* begin
    case ({state, on})
      //    State         Input         Next          Send     Timer     Event; or the cause of CLOSED
      `GOES(FREE,         REQ,          OPENED,       NOTHING, STOP,     OPENED)

      `GOES(OPENED,       ACCEPT,       REP_SENT,     REP,     RESPONSE, NO_EVENT)
      `ENDS(OPENED,       REFUSE,                     REFUSAL, REFUSED)

      `GOES(REP_SENT,     RTU,          ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `GOES(REP_SENT,     DATA,         ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `GOES(REP_SENT,     MRA,          MRA_RECEIVED, NOTHING, SERVICE,  NO_EVENT)
      `GOES(REP_SENT,     REPEATED_REQ, REP_SENT,     REP,     KEEP,     NO_EVENT)
      `GOES(REP_SENT,     PROBE,        REP_SENT,     REP,     PROBE,    NO_EVENT)
      `GOES(REP_SENT,     TIMEOUT,      REP_SENT,     REP,     KEEP,     NO_EVENT)
      `ENDS(REP_SENT,     LAST_TIMEOUT,               GIVE_UP, NO_RTU)
      `ENDS(REP_SENT,     DISCONNECT,                 CANCEL,  DISCONNECTED)
      `ENDS(REP_SENT,     REJ,                        NOTHING, PEER_REJECTED)
      `ENDS(REP_SENT,     STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `GOES(MRA_RECEIVED, RTU,          ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `GOES(MRA_RECEIVED, DATA,         ESTABLISHED,  NOTHING, STOP,     ESTABLISHED)
      `GOES(MRA_RECEIVED, TIMEOUT,      MRA_RECEIVED, REP,     KEEP,     NO_EVENT)
      `ENDS(MRA_RECEIVED, LAST_TIMEOUT,               GIVE_UP, NO_RTU)
      `ENDS(MRA_RECEIVED, DISCONNECT,                 CANCEL,  DISCONNECTED)
      `ENDS(MRA_RECEIVED, REJ,                        NOTHING, PEER_REJECTED)
      `ENDS(MRA_RECEIVED, STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `GOES(ESTABLISHED,  LAP,          ESTABLISHED,  APR,     KEEP,     NO_EVENT)
      `GOES(ESTABLISHED,  PROBE,        PROBING,      REP,     PROBE,    NO_EVENT)
      `GOES(ESTABLISHED,  DISCONNECT,   DREQ_SENT,    DREQ,    RESPONSE, NO_EVENT)
      `ENDS(ESTABLISHED,  ABANDON,                    DREQ,    PEER_SILENT)
      `ENDS(ESTABLISHED,  DREQ,                       DREP,    PEER_DISCONNECTED)
      `ENDS(ESTABLISHED,  REJ,                        NOTHING, PEER_REJECTED)
      `ENDS(ESTABLISHED,  STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `GOES(PROBING,      RTU,          ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `GOES(PROBING,      DATA,         ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `GOES(PROBING,      MRA,          ESTABLISHED,  NOTHING, STOP,     NO_EVENT)
      `GOES(PROBING,      LAP,          ESTABLISHED,  APR,     STOP,     NO_EVENT)
      `GOES(PROBING,      TIMEOUT,      PROBING,      REP,     KEEP,     NO_EVENT)
      `ENDS(PROBING,      LAST_TIMEOUT,               DREQ,    PEER_SILENT)
      `GOES(PROBING,      DISCONNECT,   DREQ_SENT,    DREQ,    PROBE,    NO_EVENT)
      `ENDS(PROBING,      ABANDON,                    DREQ,    PEER_SILENT)
      `ENDS(PROBING,      REJ,                        NOTHING, PEER_REJECTED)
      `ENDS(PROBING,      STALE_REQ,                  DREQ,    PEER_RESTARTED)

      `ENDS(DREQ_SENT,    DREP,                       NOTHING, DISCONNECTED)
      `GOES(DREQ_SENT,    PROBE,        DREQ_SENT,    DREQ,    PROBE,    NO_EVENT)
      `GOES(DREQ_SENT,    TIMEOUT,      DREQ_SENT,    DREQ,    KEEP,     NO_EVENT)
      `ENDS(DREQ_SENT,    LAST_TIMEOUT,               NOTHING, NO_DREP)
      `ENDS(DREQ_SENT,    DREQ,                       DREP,    DISCONNECTED)
      `ENDS(DREQ_SENT,    REJ,                        NOTHING, DISCONNECTED)
      `ENDS(DREQ_SENT,    STALE_REQ,                  DREQ,    PEER_RESTARTED)
      default: row = '0;
    endcase
  end

  `undef ROW
  `undef GOES
  `undef ENDS
endmodule
